"""The compiled loops of the queries, in which each unit's contribution is bounded."""
