# The CPU time of softtrees for one batch of the paper's setting, with its set-up.
function(file) {
  suppressMessages(library(softtrees))
  data <- read.csv(file, stringsAsFactors = TRUE)
  features <- setdiff(names(data), "hgb")
  formulas <- c(list(reformulate(features, "hgb")), rep(list(reformulate(features)), 3))
  system.time(bsdt(
    formulas, data = data, family = SEP3, batch_ids = list(sample(nrow(data), 10000)),
    k = 4, nu = 0.1, faster = TRUE, plot = FALSE, verbose = FALSE
  ))[["user.self"]]
}
