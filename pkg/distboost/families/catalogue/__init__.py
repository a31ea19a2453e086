"""Every native family, by its gamlss.dist name."""

from distboost.families.catalogue import box_cox, counts, extremes, positive, real, tweedie, unit

CATALOGUE = {
    entry.name: entry
    for module in (real, positive, box_cox, extremes, tweedie, unit, counts)
    for entry in module.FAMILIES
}
