/* Two functions of Windows 10 that Wine 8 lacks. scripts/test-wine builds this as their libraries. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) {
    return RtlGenRandom(bytes, (ULONG)length);
}

/* In units of 100 ns. */
__declspec(dllexport) VOID WINAPI QueryInterruptTimePrecise(PULONGLONG ticks) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    *ticks = (ULONGLONG)((double)count.QuadPart * 1e7 / (double)frequency.QuadPart);
}
