/* The native methods of Strain, each of which ends the process. */
#include <jni.h>

void Java_Strain_fault(void) { *(volatile int *)16 = 0; }

static int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }

void Java_Strain_overflow(void) { descend(0); }

void Java_Strain_touch(JNIEnv *env, jclass class, jobject buffer) {
    *(volatile char *)(*env)->GetDirectBufferAddress(env, buffer) = 0;
}
