# The time of one update in mboost and gamboostLSS, without their set-up.

seconds <- function(expression) system.time(expression)[["elapsed"]]

seconds_per_update <- function(model, updates, repeats = 3) {
  times <- sapply(seq_len(repeats), function(i) seconds(mstop(model) <- mstop(model) + updates))
  min(times) / updates
}

time_glmboost <- function(x, y) {
  control <- boost_control(mstop = 5, nu = 0.01)
  seconds_per_update(glmboost(cbind(1, x), c(y), control = control), 40)
}

time_gamboost <- function(x, y) {
  control <- boost_control(mstop = 5, nu = 0.01)
  seconds_per_update(gamboost(y ~ ., data.frame(y = c(y), x), control = control), 400)
}

# A Gumbel copula with a log-logistic second margin, differentiated symbolically.
gumbel_families <- function(lognormal, start) {
  log_logistic <- function(y, mu, sigma) {
    z <- bquote(exp(.(sigma)) * (log(.(y)) - .(mu)))
    list(a = bquote(log1p(exp(-.(z)))),
         density = bquote(.(sigma) - log(.(y)) - .(z) - 2 * log1p(exp(-.(z)))))
  }
  z <- quote((log(y1) - mu1) / exp(sigma1))
  first <- if (lognormal) {
    list(a = bquote(-log(pnorm(.(z)))), density = bquote(-.(z)^2 / 2 - sigma1 - log(y1)))
  } else {
    log_logistic(quote(y1), quote(mu1), quote(sigma1))
  }
  second <- log_logistic(quote(y2), quote(mu2), quote(sigma2))
  power <- quote(1 + exp(theta))
  s <- bquote(.(first$a)^.(power) + .(second$a)^.(power))
  density <- bquote(
    .(first$density) + .(second$density) + .(first$a) + .(second$a) - .(s)^(1 / .(power)) +
      exp(theta) * log(.(first$a) * .(second$a)) + (1 / .(power) - 2) * log(.(s)) +
      log(.(s)^(1 / .(power)) + exp(theta))
  )
  parameters <- names(start)
  families <- lapply(parameters, function(name) {
    # gamboostLSS hands over the other predictors by assigning them to the functions' environment.
    list2env(as.list(start), environment())
    shared <- environment()
    gradient <- deriv(density, name)
    at <- function(expression, y, f) {
      eval(expression, c(list(y1 = y[, 1], y2 = y[, 2]), setNames(list(c(f)), name)), shared)
    }
    Family(
      ngradient = function(y, f, w = 1) c(attr(at(gradient, y, f), "gradient")),
      loss = function(y, f) -at(density, y, f),
      risk = function(y, f, w = 1) -sum(w * at(density, y, f)),
      offset = function(y, w) start[[name]],
      response = function(f) f
    )
  })
  do.call(gamboostLSS::Families, c(setNames(families, parameters), name = "Gumbel"))
}

time_gamboostlss <- function(x, y, start, smooth) {
  library(gamboostLSS)
  data <- data.frame(x)
  data$y <- y
  fit <- if (smooth) gamboostLSS else glmboostLSS
  model <- fit(y ~ ., data, families = gumbel_families(smooth, start), method = "noncyclic",
               control = boost_control(mstop = 5, nu = 0.01))
  seconds_per_update(model, if (smooth) 30 else 5, repeats = 2)
}
