/* A C client that includes yaksa.h alone, and links libyaksa alone. */
#include <yaksa.h>

#if YAKSA_NUMVERSION != 400300 || YAKSA_CALC_VERSION(1, 2, 3, YAKSA_RELEASE_TYPE_RC, 4) != 10203204
#error "the version numbers do not follow MPICH's scheme"
#endif
#if YAKSA_SUCCESS != 0 || YAKSA_ERR__OUT_OF_MEM != 1 || YAKSA_ERR__INTERNAL != 2 ||                \
    YAKSA_ERR__NOT_SUPPORTED != 3 || YAKSA_INFO_MAX_KEYLEN != 256
#error "a constant has another number"
#endif

static int ops_are_in_order(void) {
    const yaksa_op_t ops[] = {YAKSA_OP__MAX,  YAKSA_OP__MIN,  YAKSA_OP__SUM,     YAKSA_OP__PROD,
                              YAKSA_OP__LAND, YAKSA_OP__BAND, YAKSA_OP__LOR,     YAKSA_OP__BOR,
                              YAKSA_OP__LXOR, YAKSA_OP__BXOR, YAKSA_OP__REPLACE, YAKSA_OP__LAST};
    for (size_t number = 0; number < sizeof ops / sizeof *ops; ++number)
        if (ops[number] != number)
            return 0;
    return 1;
}

int main(void) {
    const intptr_t sizes[] = {2, 3}, subsizes[] = {2, 1}, starts[] = {0, 1};
    const int matrix[] = {1, 2, 3, 4, 5, 6};
    int packed[2] = {0};
    struct iovec segment;
    yaksa_type_t column = YAKSA_TYPE__NULL;
    yaksa_request_t request = YAKSA_REQUEST__NULL;
    uintptr_t done = 0;
    if (!ops_are_in_order() || yaksa_init(NULL) ||
        yaksa_type_create_subarray(2, sizes, subsizes, starts, (yaksa_subarray_order_e)2,
                                   YAKSA_TYPE__INT, NULL, &column) != YAKSA_ERR__NOT_SUPPORTED ||
        yaksa_type_create_subarray(2, sizes, subsizes, starts, YAKSA_SUBARRAY_ORDER__C,
                                   YAKSA_TYPE__INT, NULL, &column) ||
        yaksa_ipack(matrix, 1, column, 0, packed, sizeof packed, &done, NULL, YAKSA_OP__REPLACE,
                    &request) ||
        yaksa_request_wait(request) ||
        yaksa_iov((const char *)matrix, 1, column, 1, &segment, 1, &done) ||
        segment.iov_base != &matrix[4] || yaksa_type_free(column) || yaksa_finalize())
        return 1;
    printf("yaksa " YAKSA_VERSION " packed %d and %d\n", packed[0], packed[1]);
    return 0;
}
