"""Files and partitioned frames: cells out."""
