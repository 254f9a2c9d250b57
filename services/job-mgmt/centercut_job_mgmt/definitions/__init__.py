"""What admins define: online services, DTOs, layouts, jobs, batch jobs, chains and triggers."""
