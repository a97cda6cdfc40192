"""k-means on CKKS ciphertext. Only `owner`, `lloyd`, `rounds` and `scaling` hold a secret."""
