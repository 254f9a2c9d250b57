"""What two or more services need: storage, API models, settings, access and the app factory."""
