# a %*% b for real matrices and vectors, on the GPU if there is one. They may be larger than its memory.
multiply <- function(a, b, precision = c("double", "single")) {
    precision <- match.arg(precision)
    if (!(is.numeric(a) || is.logical(a)) || !(is.numeric(b) || is.logical(b)))
        stop("requires numeric matrices or vectors")
    # As for %*%, a vector is a row or a column, whichever conforms.
    if (!is.matrix(a))
        a <- if (length(a) == NROW(b)) t(as.vector(a)) else matrix(a)
    if (!is.matrix(b))
        b <- if (length(b) == ncol(a)) matrix(b) else t(as.vector(b))
    if (ncol(a) != nrow(b))
        stop("non-conformable arguments")
    storage.mode(a) <- "double"
    storage.mode(b) <- "double"
    product <- .Call(C_multiply, a, b, precision == "single")
    if (!is.null(rownames(a)) || !is.null(colnames(b)))
        dimnames(product) <- list(rownames(a), colnames(b))
    product
}

`%**%` <- function(a, b) multiply(a, b)
