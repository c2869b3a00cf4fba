/* Runs libmodsecurity on stored requests: driver RULES REQUESTS PASSES
 *
 * REQUESTS holds strings, each as a 32-bit length, the bytes and a NUL. A request is its method, its URI, its
 * headers' names and values, an empty string, and its body.
 * With PASSES 0 it prints a line "request" for each, followed by its log lines. Otherwise it prints the thread's
 * CPU time for each pass, in seconds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <modsecurity/modsecurity.h>
#include <modsecurity/rules_set.h>
#include <modsecurity/transaction.h>

static int passes;

static void on_log(void *unused, const void *line) {
    (void)unused;
    if (passes == 0) puts(line);
}

static const unsigned char *next(const unsigned char **at, uint32_t *length) {
    const unsigned char *text = *at + sizeof *length;
    memcpy(length, *at, sizeof *length);
    *at = text + *length + 1;
    return text;
}

static void evaluate(ModSecurity *engine, RulesSet *rules, const unsigned char **at) {
    uint32_t length, name_length;
    Transaction *transaction = msc_new_transaction(engine, rules, NULL);
    const char *method = (const char *)next(at, &length);
    msc_process_uri(transaction, (const char *)next(at, &length), method, "1.1");
    for (;;) {
        const unsigned char *name = next(at, &name_length);
        if (name_length == 0) break;
        const unsigned char *value = next(at, &length);
        msc_add_n_request_header(transaction, name, name_length, value, length);
    }
    msc_process_request_headers(transaction);
    const unsigned char *body = next(at, &length);
    if (length > 0) msc_append_request_body(transaction, body, length);
    msc_process_request_body(transaction);
    msc_transaction_cleanup(transaction);
}

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    passes = atoi(arguments[3]);
    ModSecurity *engine = msc_init();
    msc_set_log_cb(engine, on_log);
    RulesSet *rules = msc_create_rules_set();
    const char *error = NULL;
    if (msc_rules_add_file(rules, arguments[1], &error) < 0) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }

    FILE *file = fopen(arguments[2], "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) return 1;
    size_t size = ftell(file);
    unsigned char *requests = malloc(size);
    rewind(file);
    if (!requests || fread(requests, 1, size, file) != size) return 1;

    for (int pass = 0; pass == 0 || pass < passes; pass++) {
        double start = cpu_seconds();
        for (const unsigned char *at = requests; at < requests + size;) {
            if (passes == 0) puts("request");
            evaluate(engine, rules, &at);
        }
        if (passes > 0) printf("%f\n", cpu_seconds() - start);
    }
    return 0;
}
