# One whole fit of mgcv or gamlss: prints its test NLL a row and its CPU seconds.
#
#   Rscript whole_fits.R PEER FAMILY TRAIN.csv TEST.csv

# A number with ten or more distinct values is smoothed, as in bbs(.).
right_side <- function(train, smooth) {
  x <- train[names(train) != "y"]
  is_smooth <- vapply(x, function(column) is.numeric(column) && length(unique(column)) >= 10, NA)
  ifelse(is_smooth, sprintf(smooth, names(x)), names(x))
}

# Each family of mgcv, and the log density of y at predictions p and further parameters theta.
mgcv_family <- function(name) {
  switch(name,
    NO = list(gaulss(), function(y, p, theta) dnorm(y, p[, 1], 1 / p[, 2], log = TRUE)),
    GA = list(gammals(), function(y, p, theta) {
      dgamma(y, shape = exp(-p[, 2]), scale = p[, 1] * exp(p[, 2]), log = TRUE)
    }),
    PO = list(poisson(), function(y, p, theta) dpois(y, p, log = TRUE)),
    NBI = list(nb(), function(y, p, theta) dnbinom(y, size = theta, mu = p, log = TRUE)),
    BI = list(binomial(), function(y, p, theta) dbinom(y, 1, p, log = TRUE)),
    BE = list(betar(), function(y, p, theta) dbeta(y, p * theta, (1 - p) * theta, log = TRUE)),
    TF = list(scat(), function(y, p, theta) {
      dt((y - p) / theta[2], theta[1], log = TRUE) - log(theta[2])
    }),
    stop("mgcv has no family ", name)
  )
}

# A fit returns the function that gives the log densities of new rows.
fit_mgcv <- function(name, train) {
  family <- mgcv_family(name)
  terms <- right_side(train, 's(%s, bs = "cr")')
  formula <- reformulate(terms, "y")
  if (inherits(family[[1]], "general.family")) formula <- list(formula, reformulate(terms))
  model <- gam(formula, family[[1]], train, select = TRUE, method = "REML", optimizer = "efs")
  theta <- if (!is.null(model$family$getTheta)) model$family$getTheta(TRUE)
  function(test) family[[2]](test$y, predict(model, test, type = "response"), theta)
}

fit_gamlss <- function(name, train) {
  terms <- right_side(train, "pb(%s)")
  others <- reformulate(terms)
  # Prediction evaluates the call again, so the call must hold the values.
  model <- do.call("gamlss", list(
    reformulate(terms, "y"), sigma.formula = others, nu.formula = others, tau.formula = others,
    family = as.name(name), data = train, trace = FALSE
  ))
  function(test) {
    parameters <- lapply(setNames(nm = model$parameters), function(what) {
      predict(model, what, newdata = test[names(test) != "y"], type = "response", data = train)
    })
    do.call(paste0("d", name), c(list(test$y, log = TRUE), parameters))
  }
}

arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
fit <- list(mgcv = fit_mgcv, gamlss = fit_gamlss)[[arguments[1]]]
train <- read.csv(arguments[3], stringsAsFactors = TRUE)
test <- read.csv(arguments[4])
for (name in names(Filter(is.factor, train))) {
  test[[name]] <- factor(test[[name]], levels(train[[name]]))
}
time <- system.time(log_density <- fit(arguments[2], train))
nll <- -mean(log_density(test))
if (!is.finite(nll)) stop("the test NLL is not finite")
cat(sprintf("\n%.10g %.10g\n", nll, time[["user.self"]] + time[["sys.self"]]))
