# Calls through reticulate: prints the CPU seconds of a fit, a prediction, one row's, and a summary.
#
#   Rscript every_call.R PYTHON DATA.csv FORMULA

arguments <- commandArgs(trailingOnly = TRUE)
Sys.setenv(RETICULATE_PYTHON = arguments[1])
db <- reticulate::import("distboost")
data <- read.csv(arguments[2])
row <- data[1, ]
fit <- function() db$BoostedGAMLSS$from_formula(arguments[3], data)$fit()
result <- fit()
jobs <- list(
  fit,
  function() result$predict(data, "params"),
  function() result$predict(row),
  function() result$summary()$as_text()
)
# R's clock counts milliseconds.
seconds <- function(job) min(replicate(2, sum(system.time(for (i in 1:10) job(), FALSE)[1:2]))) / 10
cat("\n", sapply(jobs, seconds), "\n")
