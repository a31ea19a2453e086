# CPU seconds of bam for the mean. The file holds rows of doubles, and the term has %s for a column.
arguments <- commandArgs(trailingOnly = TRUE)
columns <- c("y", paste0("x", 1:10))
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
data <- setNames(as.data.frame(matrix(values, ncol = 11, byrow = TRUE)), columns)
suppressMessages(library(mgcv))
formula <- reformulate(sprintf(arguments[2], columns[-1]), "y")
time <- system.time(bam(formula, data = data, discrete = TRUE))
cat(time[["user.self"]] + time[["sys.self"]], "\n")
