# One fit of lme4: prints the variance of the random intercepts and its CPU seconds.
#
#   Rscript random_effects.R DATA.csv

suppressMessages(library(lme4))
data <- read.csv(commandArgs(trailingOnly = TRUE), stringsAsFactors = TRUE)
time <- system.time(model <- lmer(y ~ x + (1 | g), data))
cat(sprintf("\n%.10g %.10g\n", VarCorr(model)$g[1, 1], time[["user.self"]] + time[["sys.self"]]))
