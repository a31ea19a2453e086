# One fit of survreg: prints its log-likelihood and its least CPU seconds.
#
#   Rscript censored.R DATA.csv FORMULA DIST

suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
times <- replicate(3, {
  time <- system.time(model <<- survreg(as.formula(arguments[2]), data, dist = arguments[3]))
  time[["user.self"]] + time[["sys.self"]]
})
cat(sprintf("\n%.12g %.10g\n", model$loglik[2], min(times)))
