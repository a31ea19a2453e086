# One fit with its standard errors: prints its CPU seconds and its log-likelihood.
#
#   Rscript classes.R DATA.csv polr|multinom|ocat|mgcv_multinom

arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
classes <- max(data$y) + 1
suppressMessages({library(MASS); library(nnet); library(mgcv)})
smooths <- paste0("s(", setdiff(names(data), "y"), ", bs = 'cr')", collapse = " + ")
fit <- switch(arguments[2],
  polr = function() polr(factor(y) ~ ., data, Hess = TRUE, control = list(maxit = 1000)),
  multinom = function() {
    nnet::multinom(factor(y) ~ ., data, Hess = TRUE, trace = FALSE, maxit = 1000, MaxNWts = 1e5)
  },
  ocat = function() {
    gam(as.formula(paste("I(y + 1) ~", smooths)), ocat(R = classes), data, method = "REML")
  },
  mgcv_multinom = function() {
    sides <- lapply(paste(c("y", rep("", classes - 2)), "~", smooths), as.formula)
    gam(sides, mgcv::multinom(classes - 1), data, optimizer = "efs")
  }
)
repeats <- if (nrow(data) <= 500 && arguments[2] %in% c("polr", "multinom")) 20 else 1
if (repeats > 1) invisible(fit())
time <- system.time(for (i in seq_len(repeats)) model <- fit())
# mgcv's logLik of a multinomial is off by a constant, so all come from the probabilities.
shares <- predict(model, type = if (inherits(model, "gam")) "response" else "probs")
llf <- sum(log(shares[cbind(seq_len(nrow(data)), data$y + 1)]))
cat(sprintf("\n%.10g %.10g\n", (time[["user.self"]] + time[["sys.self"]]) / repeats, llf))
