"""PPCM, the lattice scheme of Cui et al. It is obfuscation: docs/explanation/ppcm.md says why.

`owner`, `requests`, `searches`, `secret`, `keys` and `coding` handle secrets. The server imports
none of them.
"""
