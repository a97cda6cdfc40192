"""The one gate between the rows and a release: queries go in, and noisy answers come out."""
