"""The one-call fits of a stemma, built on Semstem and the sampler."""
