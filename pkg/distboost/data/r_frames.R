# A table as a list of columns, each with its name and the kind that Python should make of it.
plain_columns <- function(data) {
  if (is.matrix(data)) data <- as.data.frame(data)
  if (length(unique(vapply(data, NROW, 0))) > 1) stop("the columns differ in length", call. = FALSE)
  do.call(c, c(list(list()), unname(Map(plain_column, names(data), data))))
}

plain_column <- function(name, x) {
  if (length(dim(x)) == 2) {
    # scale() makes a matrix of one column; wider ones are named as R prints them.
    parts <- if (is.null(colnames(x))) seq_len(ncol(x)) else colnames(x)
    names <- if (ncol(x) == 1) name else paste(name, parts, sep = ".")
    columns <- lapply(seq_len(ncol(x)), function(j) plain_column(names[j], x[, j, drop = TRUE]))
    return(do.call(c, columns))
  }
  kind <- if (is.ordered(x)) "ordered" else if (is.factor(x)) "factor"
    else if (inherits(x, "Date")) "date" else if (inherits(x, "POSIXt")) "instant"
    else if (inherits(x, "difftime")) "duration"
    else if (inherits(x, "integer64")) "integer64" else typeof(x)
  values <- switch(kind,
    ordered = , factor = , logical = , integer = , double = , integer64 = as.double(unclass(x)),
    date = 86400 * as.double(unclass(x)),
    instant = as.double(as.POSIXct(x)),
    duration = as.double(x, units = "secs"),
    character = enc2utf8(as.vector(x)),
    # Whatever else is text that names its type, so an unused column does no harm.
    rep(paste0("<R ", kind, ">"), NROW(x))
  )
  if (is.character(values)) kind <- "character"
  levels <- enc2utf8(as.character(levels(x)))
  levels[is.na(levels)] <- "<NA>"
  # An instant has its time zone in place of levels. Without one, R shows it in the session's.
  if (kind == "instant") {
    levels <- intersect(c(attr(x, "tzone")[1], Sys.getenv("TZ"), "UTC"), OlsonNames())
  }
  list(list(enc2utf8(name), kind, values, levels, as.double(is.na(values))))
}

# None for the automatic 1, 2, ...
row_labels <- function(data) {
  labels <- if (!is.data.frame(data)) rownames(data)
    else if (.row_names_info(data) > 0) attr(data, "row.names")
  if (is.integer(labels)) labels else enc2utf8(as.character(labels))
}

as_factor <- function(codes, levels, ordered) {
  structure(as.integer(codes), levels = levels, class = c(if (ordered) "ordered", "factor"))
}

as_data_frame <- function(columns) list2DF(columns)

is_table <- function(data) is.matrix(data) || (is.list(data) && !is.null(names(data)))

with_names <- function(values, names) structure(values, names = names)
