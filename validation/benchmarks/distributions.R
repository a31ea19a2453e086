# gamlss.dist's density, cdf and quantile: prints the CPU seconds of each for a value.
#
#   Rscript distributions.R VALUES.bin ROWS FAMILY PARAMETER ...
#
# The file has doubles: the responses, the probabilities, and each parameter by row and then as a
# constant. A slow function is timed on fewer rows. A family that is not there prints nan.

suppressMessages(library(gamlss.dist))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
family <- arguments[3]
names <- arguments[-(1:3)]
source <- file(arguments[1], "rb")
read <- function(count) readBin(source, "double", count)
y <- read(rows)
q <- read(rows)
by_row <- sapply(names, function(name) read(rows), simplify = FALSE)
constant <- sapply(names, function(name) read(1), simplify = FALSE)
close(source)

seconds_each <- function(prefix, x, parameters) {
  if (!exists(paste0(prefix, family), "package:gamlss.dist")) return(NaN)
  timed <- function(count, calls) {
    given <- c(list(head(x, count)), lapply(parameters, head, count))
    time <- system.time(for (i in seq_len(calls)) do.call(paste0(prefix, family), given), FALSE)
    (time[["user.self"]] + time[["sys.self"]]) / calls
  }
  count <- 100
  while ((first <- timed(count, 1)) < 0.05 && count < rows) count <- min(10 * count, rows)
  if (first < 0.05) first <- min(replicate(3, timed(count, ceiling(0.02 / max(first, 0.002)))))
  first / count
}
times <- sapply(list(by_row, constant), function(parameters) {
  mapply(seconds_each, c("d", "p", "q"), list(y, y, q), list(parameters))
})
cat("\n", times, "\n")
