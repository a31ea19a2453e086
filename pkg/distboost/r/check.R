# A fit recomputed in R. `model` is what check.py describes; `eta` has a column per parameter.

# Calls the d or p function of a margin.
call_margin <- function(prefix, margin, eta, ...) {
  values <- lapply(seq_along(margin$links), function(k) {
    gamlss.dist::make.link.gamlss(margin$links[[k]])$linkinv(eta[, margin$columns[k]])
  })
  names(values) <- names(margin$links)
  f <- getExportedValue("gamlss.dist", paste0(prefix, margin$name))
  do.call(f, c(list(margin$y), values, margin$fixed, ...))
}

log_add <- function(a, b) pmax(a, b) + log1p(exp(-abs(a - b)))

normal_score <- function(p) {
  sign(p$above - p$below) * stats::qnorm(pmin(p$below, p$above), log.p = TRUE)
}

# Each takes the logs of the probabilities `below` and `above` each response.
copula_log_density <- list(
  independence = function(u, v, eta) 0,
  gaussian = function(u, v, eta) {
    a <- normal_score(u)
    b <- normal_score(v)
    rho <- tanh(eta)
    -log1p(-rho^2) / 2 - (rho^2 * (a^2 + b^2) - 2 * rho * a * b) / (2 * (1 - rho^2))
  },
  clayton = function(u, v, eta) {
    theta <- exp(eta)
    high <- -theta * pmin(u$below, v$below)
    low <- -theta * pmax(u$below, v$below)
    log_sum <- high + log1p(-exp(low - high) * expm1(-low))
    log1p(theta) - (1 + theta) * (u$below + v$below) - (2 + 1 / theta) * log_sum
  },
  gumbel = function(u, v, eta) {
    theta <- 1 + exp(eta)
    log_a <- ifelse(u$above < -37, u$above, log(-u$below))
    log_b <- ifelse(v$above < -37, v$above, log(-v$below))
    log_sum <- log_add(theta * log_a, theta * log_b)
    norm <- exp(log_sum / theta)
    -u$below - v$below - norm + exp(eta) * (log_a + log_b) + (1 / theta - 2) * log_sum +
      log(norm + exp(eta))
  },
  joe = function(u, v, eta) {
    theta <- 1 + exp(eta)
    log_sum <- log_add(theta * u$above, theta * v$above + log(-expm1(theta * u$above)))
    (1 / theta - 2) * log_sum + exp(eta) * (u$above + v$above) + log(exp(eta) + exp(log_sum))
  },
  frank = function(u, v, eta) {
    t <- pmax(abs(eta), 1e-30)
    p <- exp(u$below)
    q <- exp(ifelse(eta < 0, v$above, v$below))
    log_bottom <- log_add(log(-expm1(-t * q)) - t * p, log(-expm1(-t * (1 - q))) - t * q)
    log(-t * expm1(-t)) - t * (p + q) - 2 * log_bottom
  }
)

log_likelihood <- function(model, eta) {
  eta <- t(pmin(pmax(t(eta), model$lower), model$upper))
  total <- Reduce(`+`, lapply(model$margins, call_margin, prefix = "d", eta = eta, log = TRUE))
  if (is.null(model$copula)) return(total)
  tails <- lapply(model$margins, function(margin) {
    log_tail <- function(lower) call_margin("p", margin, eta, lower.tail = lower, log.p = TRUE)
    list(below = log_tail(!margin$reflected), above = log_tail(margin$reflected))
  })
  total + copula_log_density[[model$copula]](tails[[1]], tails[[2]], eta[, ncol(eta)])
}

risk <- function(model, eta) -sum((model$weights * log_likelihood(model, eta))[model$weights > 0])

moved <- function(eta, k, change) {
  eta[, k] <- eta[, k] + change
  eta
}

# By differences of the density, as several of gamlss.dist's own derivatives are only approximate.
score <- function(model, eta, k) {
  h <- model$steps[k]
  change <- function(h) {
    log_likelihood(model, moved(eta, k, h)) - log_likelihood(model, moved(eta, k, -h))
  }
  ifelse(model$weights > 0, (8 * change(h) - change(2 * h)) / (12 * h), 0)
}

# A function from scores to the fit of one of mboost's base-learners.
learner <- function(term, weights) {
  symbols <- c(lapply(names(term$x), as.name), if (!is.null(term$by)) list(by = quote(by)))
  call <- as.call(c(as.name(term$learner), symbols, term$options))
  prepared <- eval(call, c(term$x, list(by = term$by)), asNamespace("mboost"))$dpp(weights)
  function(u) as.vector(prepared$fit(u)$fitted())
}

# What gamboostLSS divides the scores by. A weighted median is that of the repeated rows.
divisor <- function(stabilization, u, weights) {
  middle <- function(x) {
    rows <- order(x)[weights[order(x)] > 0]
    share <- cumsum(weights[rows]) / sum(weights)
    mean(x[rows[c(which(share > 0.5 - 1e-12)[1], which(share > 0.5 + 1e-12)[1])]])
  }
  switch(stabilization,
    none = 1,
    L2 = min(max(sqrt(stats::weighted.mean(u^2, weights)), 1e-4), 1e4),
    MAD = max(middle(abs(u - middle(u))), 1e-4)
  )
}

# The published algorithm. A turn is the parameter to update, or 0 if all compete.
boost <- function(model, eta, terms, candidates, turns, nu, stabilization) {
  learners <- suppressMessages(suppressWarnings(lapply(terms, learner, model$weights)))
  trial <- function(k) {
    u <- score(model, eta, k)
    u <- u / divisor(stabilization, u, model$weights)
    fits <- lapply(learners[candidates[[k]]], function(fit) fit(u))
    best <- which.min(vapply(fits, function(fit) sum(model$weights * (u - fit)^2), 0))
    after <- moved(eta, k, nu * fits[[best]])
    list(eta = after, update = c(k, candidates[[k]][best], risk(model, after)))
  }
  updates <- matrix(0, length(turns), 3)
  for (m in seq_along(turns)) {
    trials <- lapply(if (turns[m] > 0) turns[m] else which(lengths(candidates) > 0), trial)
    winner <- trials[[order(vapply(trials, function(each) each$update[3], 0))[1]]]
    eta <- winner$eta
    updates[m, ] <- winner$update
  }
  list(as.vector(updates), as.vector(eta))
}
