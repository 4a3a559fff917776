#include <jni.h>

static jfieldID field;
static jmethodID next;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    jclass main = (*env)->FindClass(env, "Main");
    field = (*env)->GetFieldID(env, main, "field", "I");
    next = (*env)->GetMethodID(env, main, "next", "(I)I");
    return JNI_VERSION_1_8;
}

JNIEXPORT jint JNICALL Java_Main_add(JNIEnv *env, jclass self, jint first, jint second) { return first + second; }
JNIEXPORT jdouble JNICALL Java_Main_scale(JNIEnv *env, jclass self, jdouble value, jfloat factor) { return value * factor; }
JNIEXPORT jint JNICALL Java_Main_readField(JNIEnv *env, jobject self) { return (*env)->GetIntField(env, self, field); }
JNIEXPORT jint JNICALL Java_Main_callBack(JNIEnv *env, jobject self, jint value) { return (*env)->CallIntMethod(env, self, next, value); }

JNIEXPORT jint JNICALL Java_Main_critical(JNIEnv *env, jclass self, jbyteArray array) {
    jbyte *bytes = (*env)->GetPrimitiveArrayCritical(env, array, NULL), first = bytes[0]++;
    (*env)->ReleasePrimitiveArrayCritical(env, array, bytes, 0);
    return first;
}

JNIEXPORT jint JNICALL Java_Main_region(JNIEnv *env, jclass self, jbyteArray array) {
    jbyte bytes[64];
    (*env)->GetByteArrayRegion(env, array, 0, 64, bytes);
    return bytes[0] + (*env)->GetArrayLength(env, array);
}

JNIEXPORT jstring JNICALL Java_Main_copy(JNIEnv *env, jclass self, jstring text) {
    const char *bytes = (*env)->GetStringUTFChars(env, text, NULL);
    jstring copy = (*env)->NewStringUTF(env, bytes);
    (*env)->ReleaseStringUTFChars(env, text, bytes);
    return copy;
}
