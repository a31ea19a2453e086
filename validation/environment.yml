# The R that distboost is checked against. validation/run installs it in validation/.r-env.
name: distboost-validation
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  - r-evd
  - r-flexsurv
  - r-gamlss.dist=6.1_1
  - r-gamlss
  - r-gamlss.data
  - r-lme4
  - r-mass
  - r-mboost
  - r-mgcv
  - r-mvtnorm
  - r-nlme
  - r-nnet
  - r-polycor
  - r-reticulate
  - r-stabs
  - r-survival
