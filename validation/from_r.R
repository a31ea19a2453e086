# distboost called from R. test_reticulate.py runs this with RETICULATE_PYTHON set.
library(reticulate)
library(gamlss.dist)
db <- import("distboost")
rent <- gamlss.data::rent

model <- db$BoostedGAMLSS$from_formula("R ~ bbs(Fl) + bbs(A) + H + loc", rent, family = "GA")
fit <- model$fit(cv = 5, seed = 1)$deselect(tau = 0.01)
stopifnot(grepl("bbs(Fl)", fit$summary()$as_text(), fixed = TRUE), "loc" %in% fit$selected$mu)

parameters <- fit$predict(rent, which = "params")
stopifnot(is.data.frame(parameters), nrow(parameters) == nrow(rent))
log_density <- do.call(dGA, c(list(rent$R, log = TRUE), parameters))
stopifnot(isTRUE(all.equal(sum(log_density), fit$llf, tolerance = 1e-10)))
below <- fit$get_distribution(rent)$cdf(rent$R)
stopifnot(isTRUE(all.equal(c(below), do.call(pGA, c(list(rent$R), parameters)), tolerance = 1e-10)))
stopifnot(is.data.frame(fit$importance()), is.data.frame(fit$path), fit$params[["mu-1"]] > 0)

# R's lists, plain numbers for counts, a single row, and NA in each type of column.
gaps <- transform(rent, Fl = as.integer(Fl), large = factor(Fl > 70), place = paste0("p", loc))
gaps$Fl[1] <- gaps$A[2] <- gaps$H[3] <- gaps$large[4] <- gaps$place[5] <- NA
formulas <- list(mu = "R ~ Fl + A + H + large + place", sigma = "~ A")
cyclic <- db$BoostedGAMLSS$from_formula(formulas, gaps, family = db$family("GA"))$fit(
  mstop = list(mu = 30, sigma = 10), method = "cyclic", step = "fixed", start = list(sigma = -1)
)
stopifnot(cyclic$nobs == nrow(rent) - 5, length(cyclic$predict(gaps[7, ])) == 1)

family <- db$Copula("gumbel", margins = c("GA", "LOGNO"), rotation = 180)
joint <- db$BoostedGAMLSS$from_formula("R + Fl ~ A + loc", rent, family = family)$fit(50)
stopifnot(all(joint$get_distribution(rent)$kendall_tau() > 0))
stopifnot(identical(dim(joint$predict(rent)), c(nrow(rent), 2L)))

trees <- db$BoostedSoftTrees$from_formula("R ~ Fl + A + loc", rent, "GA")$fit(10, splits = 2)
stopifnot(cor(trees$predict(rent), rent$R) > 0.5)

# A family from a function in R.
laplace <- db$CustomFamily(
  function(y, mu, sigma) -abs(y - mu) / sigma - log(2 * sigma),
  links = list(mu = "identity", sigma = "log")
)
robust <- db$BoostedGAMLSS$from_formula("R ~ Fl", rent[1:200, ], laplace)$fit(3)
stopifnot(robust$params[["mu-Fl"]] > 0)

# Without this option reticulate turns a logical NA into FALSE.
options(reticulate.pandas_use_nullable_dtypes = TRUE)
gaps$large <- as.logical(gaps$large)
stopifnot(db$BoostedGAMLSS$from_formula(formulas, gaps, "GA")$fit(5)$nobs == nrow(rent) - 5)

cat("distboost works from R\n")
