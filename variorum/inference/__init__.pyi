from . import semstem as semstem
from .parallel import parallel_map as parallel_map
from .sampler import chain as chain
from .sampler.driver import Sampling as Sampling
from .semstem.structural_em import Search as Search
from .stemmata.distances import distance_matrix as distance_matrix
from .stemmata.methods import default_model as default_model
