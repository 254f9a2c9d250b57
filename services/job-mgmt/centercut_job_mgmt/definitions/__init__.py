"""Online services, DTOs and jobs, and the store that every kind of definition uses."""
