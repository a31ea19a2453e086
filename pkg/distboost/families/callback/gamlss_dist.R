# The families of gamlss.dist. A `name` has been checked against family_names().

exported <- function(prefix, name) getExportedValue("gamlss.dist", paste0(prefix, name))

family_names <- function() {
  names <- getNamespaceExports("gamlss.dist")
  sort(names[paste0("d", names) %in% names & paste0("p", names) %in% names])
}

# Parameters that gamlss does not estimate stay at the defaults of the family's functions.
describe <- function(name) {
  family <- exported("", name)()
  density <- exported("d", name)
  parameters <- names(which(unlist(family$parameters)))
  # The density's own checks, as those of the family object are often too wide or too narrow.
  refuses_negative <- function(parameter) {
    arguments <- c(list(1), structure(list(-0.5), names = parameter))
    inherits(try(suppressWarnings(do.call(density, arguments)), silent = TRUE), "try-error")
  }
  list(
    parameters,
    unlist(family[paste0(parameters, ".link")], use.names = FALSE),
    parameters[vapply(parameters, refuses_negative, TRUE)],
    tolower(family$type),
    "bd" %in% names(formals(density)),
    Filter(function(y) isTRUE(family$y.valid(y)), c(-1, 0, 1, 2))
  )
}

# One of the d, p and q functions. They warn of the NaN that the caller deals with.
all_rows <- function(prefix, name, x, ...) {
  tryCatch(
    as.double(suppressWarnings(exported(prefix, name)(x, ...))),
    error = function(e) row_by_row(prefix, name, x, ...)
  )
}

# A density may stop where the parameters rule one value out, as dRGE does. That row gets NaN.
row_by_row <- function(prefix, name, x, ...) {
  f <- exported(prefix, name)
  one <- if (prefix == "d") function(...) tryCatch(f(...), error = function(e) NaN) else f
  as.double(suppressWarnings(mapply(one, x, ...)))
}

is_vectorised <- function(...) {
  tryCatch(isTRUE(all.equal(all_rows(...), row_by_row(...))), error = function(e) FALSE)
}

# Empty if the family has no such formula, or it fails.
moment <- function(name, is_mean, ...) {
  formula <- exported("", name)()[[if (is_mean) "mean" else "variance"]]
  tryCatch(as.double(suppressWarnings(formula(...))), error = function(e) double())
}

# The mean of each parameter's initial values, or NA if they cannot be had.
initial <- function(name, parameters, sample) {
  family <- exported("", name)()
  values <- list2env(sample, parent = asNamespace("gamlss.dist"))
  vapply(parameters, function(parameter) {
    recipe <- family[[paste0(parameter, ".initial")]]
    tryCatch(mean(as.double(suppressWarnings(eval(recipe, values)))), error = function(e) NA_real_)
  }, 0)
}
