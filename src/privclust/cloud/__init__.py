"""The route to outsourcing: an owner encrypts, and a server with no secret clusters."""
