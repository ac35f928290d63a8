# A real matrix that stays on the GPU, or on the host if there is none. The garbage collector frees it.
setClass("device_matrix", representation(handle = "externalptr", shape = "integer", precision = "character"))

device_matrix <- function(x, precision = c("double", "single")) {
    precision <- match.arg(precision)
    x <- as.matrix(x)
    if (!is.numeric(x) && !is.logical(x))
        stop("requires a numeric matrix or vector")
    storage.mode(x) <- "double"
    new("device_matrix", handle = .Call(C_upload, x, precision == "single"), shape = dim(x), precision = precision)
}

as.matrix.device_matrix <- function(x, ...) .Call(C_download, x@handle)

setMethod("dim", "device_matrix", function(x) x@shape)

setMethod("show", "device_matrix", function(object) {
    cat(nrow(object), "x", ncol(object), "device matrix in", object@precision, "precision\n")
})

setMethod("%*%", signature("device_matrix", "device_matrix"), function(x, y) {
    if (ncol(x) != nrow(y))
        stop("non-conformable arguments")
    if (x@precision != y@precision)
        stop("the two matrices differ in precision")
    initialize(x, handle = .Call(C_product, x@handle, y@handle), shape = c(nrow(x), ncol(y)))
})

# As for R's own matrices, a vector is a row or a column, whichever conforms.
setMethod("%*%", signature("device_matrix", "ANY"), function(x, y) {
    x %*% device_matrix(if (is.matrix(y) || length(y) == ncol(x)) y else t(y), x@precision)
})

setMethod("%*%", signature("ANY", "device_matrix"), function(x, y) {
    device_matrix(if (is.matrix(x) || length(x) != nrow(y)) x else t(x), y@precision) %*% y
})

# The result is always a device matrix, as with drop = FALSE.
setMethod("[", "device_matrix", function(x, i, j, ..., drop = FALSE) {
    if (nargs() != if (missing(drop)) 3 else 4)
        stop("a device matrix takes two subscripts")
    rows <- if (missing(i)) seq_len(nrow(x)) else seq_len(nrow(x))[i]
    columns <- if (missing(j)) seq_len(ncol(x)) else seq_len(ncol(x))[j]
    if (anyNA(rows) || anyNA(columns))
        stop("subscript out of bounds")
    initialize(x, handle = .Call(C_block, x@handle, rows, columns), shape = c(length(rows), length(columns)))
})

# The GPU's number, or -1 for the host, and the bytes that device matrices hold there.
device_usage <- function() {
    usage <- .Call(C_usage)
    list(device = usage[1], bytes = usage[2])
}
