/* A program that knows NVTX and nothing of xplainer. It exits with 1 if NVTX returns a wrong level. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void expect(int level, int expected) {
    if (level == expected) return;
    fprintf(stderr, "level %d, not %d\n", level, expected);
    _exit(1);
}

static nvtxEventAttributes_t named(const char *name) {
    return (nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
}

static void *finish(void *range) {
    nvtxNameOsThreadW((uint32_t)syscall(SYS_gettid), L"loader");
    nvtxRangePushA("load");
    usleep(20000);
    nvtxRangePop();
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void nest(void) {
    expect(nvtxRangePushA("outer"), 0);
    expect(nvtxRangePushW(L"wide \u00e9\u4e2d\U0001F600"), 1);
    usleep(30000);
    nvtxMarkA("mark");
    expect(nvtxRangePop(), 1);
    nvtxMarkW(L"wide mark");
    expect(nvtxRangePop(), 0);
    expect(nvtxRangePop(), -1);
}

static void cross_domains(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    char text[] = "registered";
    nvtxEventAttributes_t first = named(NULL), second = named("second");
    first.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    first.message.registered = nvtxDomainRegisterStringA(domain, text);
    first.category = 7;
    first.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    first.payload.dValue = 2.5;
    text[0] = '?';
    expect(nvtxDomainRangePushEx(domain, &first), 0);
    expect(nvtxRangePushEx(&second), 0);
    expect(nvtxDomainRangePop(nvtxDomainCreateW(L"library")), 0);
    usleep(10000);
    expect(nvtxRangePop(), 0);
    expect(nvtxDomainCreateA("TSL") != NULL, 0);
}

static void misuse(int depth) {
    nvtxMarkA(NULL);
    nvtxMarkEx(NULL);
    nvtxRangeEnd(12345);
    for (int i = 0; i < depth; i++) expect(nvtxRangePushA("deep"), i);
    for (int i = depth; i--;) expect(nvtxRangePop(), i);
}

int main(int count, char **words) {
    nest();
    cross_domains();
    pthread_t thread;
    nvtxRangeId_t range = nvtxRangeStartA("across threads");
    if (pthread_create(&thread, NULL, finish, &range)) return 1;
    pthread_join(thread, NULL);
    misuse(count > 1 ? (int)strtol(words[1], NULL, 10) : 0);
    return 0;
}
