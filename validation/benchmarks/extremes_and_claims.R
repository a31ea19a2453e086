# One fit of gevlss or twlss: prints its CPU seconds, and writes the test rows' parameters.
#
#   Rscript extremes_and_claims.R DATA.csv GEV|TW TERMS OUT.csv

suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
is_gev <- arguments[2] == "GEV"
terms <- as.formula(paste("~", arguments[3]))
mean <- as.formula(paste("y ~", arguments[3]))
fit <- function(optimizer) {
  gam(
    if (is_gev) list(mean, terms, ~1) else list(mean, ~1, terms),
    family = if (is_gev) gevlss else twlss, data = data[data$test == 0, ], select = TRUE,
    optimizer = optimizer
  )
}
# The first is the quicker, but often fails on few rows.
time <- system.time(model <- tryCatch(fit("efs"), error = function(e) NULL))
if (is.null(model)) time <- system.time(model <- fit(c("outer", "newton")))
eta <- predict(model, data[data$test == 1, ])
parameters <- if (is_gev) {
  data.frame(mu = eta[, 1], sigma = exp(eta[, 2]), nu = model$family$linfo[[3]]$linkinv(eta[, 3]))
} else {
  data.frame(mu = exp(eta[, 1]), sigma = exp(eta[, 3]), nu = 1.01 + 0.98 * plogis(eta[, 2]))
}
write.csv(parameters, arguments[4], row.names = FALSE)
cat(sprintf("\n%.10g\n", time[["user.self"]] + time[["sys.self"]]))
