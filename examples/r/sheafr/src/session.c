#include "session.h"

void sheafr_check(sheaf_status status) {
    if (status != SHEAF_SUCCESS)
        Rf_error("%s", sheaf_last_error());
}

sheaf_queue sheafr_queue(void) {
    static sheaf_queue queue = NULL;
    if (queue == NULL) {
        int gpus = 0;
        sheafr_check(sheaf_device_count(&gpus, NULL));
        sheafr_check(sheaf_queue_create(gpus > 0 ? 0 : SHEAF_DEVICE_HOST, &queue));
    }
    return queue;
}

int sheafr_device(void) {
    int device = SHEAF_DEVICE_HOST;
    sheafr_check(sheaf_queue_device(sheafr_queue(), &device));
    return device;
}
