"""The server: it keeps ciphertext, and runs jobs on it. It holds no key and knows no scheme."""
