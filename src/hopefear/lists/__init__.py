"""N-best lists, their features and weights, and the pool that learners see."""
