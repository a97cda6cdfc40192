"""HTTP and TLS, for the job server and a study's coordinator alike."""
