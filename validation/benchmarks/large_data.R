# CPU seconds of bam for the mean, and its root mean square error. The files hold rows of doubles.
arguments <- commandArgs(trailingOnly = TRUE)
columns <- c("y", paste0("x", 1:10))
read_rows <- function(path) {
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = 11, byrow = TRUE)
  setNames(as.data.frame(values), columns)
}
train <- read_rows(arguments[1])
test <- read_rows(arguments[2])
suppressMessages(library(mgcv))
formula <- reformulate(sprintf('s(%s, bs = "cr", k = %s)', columns[-1], arguments[3]), "y")
time <- system.time(fit <- bam(formula, data = train, discrete = TRUE))
cat(time[["user.self"]] + time[["sys.self"]], sqrt(mean((test$y - predict(fit, test))^2)), "\n")
