"""k-means on CKKS ciphertext. `server`, `arithmetic`, `seal` and `circuit` hold no secret."""
