"""NumPyro, whole whatever was imported before it.

ArviZ registers NumPyro as a lazy module. `from numpyro.distributions import ...` then runs that package
twice, and the second copy lacks its submodules, which `numpyro.factor` and NUTS need.
"""

import sys

import numpyro
from numpyro import distributions

__all__ = ["distributions", "numpyro"]

for name, module in list(sys.modules.items()):
    package, _, submodule = name.rpartition(".")
    if package.split(".")[0] == "numpyro":
        vars(sys.modules[package]).setdefault(submodule, module)
