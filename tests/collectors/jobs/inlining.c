/* A library of known shape: one machine frame that stands for three functions, each at a line that is set here. */
static volatile int sink;

__attribute__((always_inline)) static inline void inner(void (*callback)(void)) {
#line 100
    callback();
    sink++;
}

__attribute__((always_inline)) static inline void middle(void (*callback)(void)) {
#line 200
    inner(callback);
    sink++;
}

__attribute__((visibility("default"))) void outer(void (*callback)(void)) {
#line 300
    middle(callback);
    sink++;
}
