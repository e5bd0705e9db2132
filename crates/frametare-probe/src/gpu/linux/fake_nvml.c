/* A stand-in for NVIDIA's library: one device, with clients 10 (busy) and 11 (idle). */
typedef struct { unsigned pid; unsigned long long timestamp; unsigned sm, mem, enc, dec; } Sample;
typedef struct { unsigned pid; unsigned long long bytes; unsigned gpu_instance, compute_instance; } Client;
enum { SUCCESS = 0, INSUFFICIENT_SIZE = 7 };

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = device + index; return SUCCESS; }

int nvmlDeviceGetProcessUtilization(void *device, Sample *out, unsigned *count, unsigned long long since) {
    *count = 4;
    if (!out) return INSUFFICIENT_SIZE;
    out[0] = (Sample){10, since, 100, 0, 0, 0}; /* already seen */
    out[1] = (Sample){10, since + 1, 30, 95, 10, 0};
    out[2] = (Sample){10, since + 2, 50, 95, 10, 0};
    out[3] = (Sample){99, since + 2, 55, 0, 0, 0};
    return SUCCESS;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(void *device, unsigned *count, Client *out) {
    *count = 2;
    if (!out) return INSUFFICIENT_SIZE;
    out[0] = (Client){10};
    out[1] = (Client){11};
    return SUCCESS;
}

typedef struct { unsigned version; unsigned long long total, reserved, free, used; } Memory;
int nvmlDeviceGetTemperature(void *device, unsigned sensor, unsigned *celsius) { *celsius = 71; return SUCCESS; }
int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts) { *milliwatts = 180500; return SUCCESS; }
int nvmlDeviceGetClockInfo(void *device, unsigned clock, unsigned *mhz) { *mhz = clock == 0 ? 1905 : 7000; return SUCCESS; }
int nvmlDeviceGetMemoryInfo_v2(void *device, Memory *memory) { memory->used = 3000; return SUCCESS; }
