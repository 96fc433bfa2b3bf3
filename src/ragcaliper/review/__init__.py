"""Human review: queues of samples, the labels that people give them, and how far those agree."""
