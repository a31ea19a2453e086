"""Every native family, by its gamlss.dist name."""

from distboost.families.catalogue import counts, positive, real

CATALOGUE = {entry.name: entry for module in (real, positive, counts) for entry in module.FAMILIES}
