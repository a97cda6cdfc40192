"""The pages that go with a copy or a ranking."""
