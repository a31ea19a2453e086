# A fit recomputed in R. `model` is what check.py describes; `eta` has a column per parameter.

# A margin's parameters in each row, under R's names.
parameters <- function(margin, eta) {
  values <- Map(function(link, column) {
    if (link == "logit1to2") return(1 + stats::plogis(eta[, column]))
    gamlss.dist::make.link.gamlss(link)$linkinv(eta[, column])
  }, margin$links, margin$columns)
  c(values, margin$fixed)
}

# Each gives, for a margin and its predictors, the log `density` and either log `tail` at y.
distributions <- list(
  gamlss.dist = function(margin, eta) {
    values <- parameters(margin, eta)
    zero <- values$xi0
    values$xi0 <- NULL
    call <- function(prefix, y, ...) {
      f <- getExportedValue("gamlss.dist", paste0(prefix, margin$name))
      # Some distribution functions give all rows a property of the first.
      mixes <- prefix == "p" && (margin$discrete || margin$name %in% c("GG", "IG", "ZAIG"))
      if (mixes || anyNA(y)) by_row(f, y, values, ...) else do.call(f, c(list(y), values, ...))
    }
    own <- list(
      density = function(y) call("d", y, log = TRUE),
      tail = function(y, lower) {
        # That one ignores log.p.
        if (margin$name == "PARETO2") return(log(call("p", y, lower.tail = lower)))
        call("p", y, lower.tail = lower, log.p = TRUE)
      }
    )
    if (is.null(zero)) own else zero_adjusted(own, zero)
  },
  evd = function(margin, eta) {
    call <- function(prefix, y, ...) {
      by_row(getExportedValue("evd", paste0(prefix, margin$name)), y, parameters(margin, eta), ...)
    }
    list(
      density = function(y) call("d", y, log = TRUE),
      tail = function(y, lower) log(call("p", y, lower.tail = lower))
    )
  },
  mgcv = function(margin, eta) {
    one <- function(y, ...) mgcv::ldTweedie(y, ...)[1]
    list(density = function(y) by_row(one, y, parameters(margin, eta)))
  },
  # Classes, numbered from 1.
  stats = function(margin, eta) {
    eta <- eta[, margin$columns, drop = FALSE]
    pick <- function(table, y) table[cbind(seq_along(y), y)]
    if (margin$name == "MN") {
      logs <- cbind(0, eta)
      return(list(density = function(y) pick(logs, y) - Reduce(log_add, asplit(logs, 2))))
    }
    steps <- cbind(-eta[, 1], exp(eta[, -1, drop = FALSE]))
    cuts <- cbind(-Inf, steps %*% upper.tri(diag(ncol(steps)), TRUE), Inf)
    cdf <- if (margin$links[[1]] == "probit") stats::pnorm else stats::plogis
    tail <- function(y, lower) cdf(pick(cuts, y + 1), lower.tail = lower, log.p = TRUE)
    list(density = function(y) log_between(tail, y - 1, y), tail = tail)
  }
)

by_row <- function(f, y, values, ...) {
  one <- function(i) do.call(f, c(list(y[i]), lapply(values, `[`, i), list(...)))
  replace(rep(NA_real_, length(y)), !is.na(y), vapply(which(!is.na(y)), one, 0))
}

zero_adjusted <- function(base, zero) {
  above <- function(y) ifelse(y == 0, 1, y)
  list(
    density = function(y) ifelse(y == 0, log(zero), log1p(-zero) + base$density(above(y))),
    tail = function(y, lower) {
      rest <- log1p(-zero) + ifelse(y == 0, log(!lower), base$tail(above(y), lower))
      if (lower) log_add(log(zero), rest) else rest
    }
  )
}

# The log probability of (from, to], from whichever tail keeps more digits.
log_between <- function(tail, from, to) {
  at <- function(y, lower) {
    ifelse(is.finite(y), tail(ifelse(is.finite(y), y, NA), lower), log((y > 0) == lower))
  }
  below <- at(to, TRUE)
  above <- at(from, FALSE)
  ifelse(
    below < above, below + log(-expm1(at(from, TRUE) - below)),
    above + log(-expm1(at(to, FALSE) - above))
  )
}

# An exact value that every row could have, where R would stop at the first that is not.
stand_in <- function(margin) if (is.null(margin$fixed$bd)) margin$y[margin$exact][1] else 0

# Of what was observed of one response, given any truncation.
log_probability <- function(margin, eta) {
  own <- distributions[[margin$package]](margin, eta)
  exact <- margin$exact
  total <- if (any(exact)) own$density(ifelse(exact, margin$y, stand_in(margin))) else 0
  if (!all(exact)) {
    unless_exact <- function(end) ifelse(exact, NA, end)
    inside <- log_between(own$tail, unless_exact(margin$lower), unless_exact(margin$upper))
    total <- ifelse(exact, total, inside)
  }
  if (is.null(margin$left)) total else total - log_between(own$tail, margin$left, margin$right)
}

log_add <- function(a, b) pmax(a, b) + log1p(exp(-abs(a - b)))

normal_score <- function(p) {
  sign(p$above - p$below) * stats::qnorm(pmin(p$below, p$above), log.p = TRUE)
}

# Each takes the logs of the probabilities `below` and `above` each response.
copula_log_density <- list(
  gaussian = function(u, v, eta) {
    a <- normal_score(u)
    b <- normal_score(v)
    rho <- tanh(eta)
    -log1p(-rho^2) / 2 - (rho^2 * (a^2 + b^2) - 2 * rho * a * b) / (2 * (1 - rho^2))
  },
  t = function(u, v, eta) {
    rho <- tanh(eta[, 1])
    df <- exp(eta[, 2])
    quantile <- function(p) {
      sign(p$above - p$below) * stats::qt(pmin(p$below, p$above), df, log.p = TRUE)
    }
    a <- quantile(u)
    b <- quantile(v)
    distance <- (a^2 + b^2 - 2 * rho * a * b) / (1 - rho^2)
    -log(2 * pi) - log1p(-rho^2) / 2 - (df / 2 + 1) * log1p(distance / df) -
      stats::dt(a, df, log = TRUE) - stats::dt(b, df, log = TRUE)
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
  total <- Reduce(`+`, lapply(model$margins, log_probability, eta))
  if (is.null(model$copula)) return(total)
  tails <- lapply(model$margins, function(margin) {
    tail <- distributions[[margin$package]](margin, eta)$tail
    list(below = tail(margin$y, !margin$reflected), above = tail(margin$y, margin$reflected))
  })
  dependence <- eta[, -seq_len(max(model$margins[[2]]$columns))]
  total + copula_log_density[[model$copula]](tails[[1]], tails[[2]], dependence)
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
    while (model$halves && !(winner$update[3] < risk(model, eta))) {
      winner$eta <- (eta + winner$eta) / 2
      winner$update[3] <- risk(model, winner$eta)
      if (max(abs(winner$eta - eta)) < 1e-12) break
    }
    eta <- winner$eta
    updates[m, ] <- winner$update
  }
  list(as.vector(updates), as.vector(eta))
}
