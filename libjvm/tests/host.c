/* A C host: creates the VM, calls it from two threads, and destroys it. */
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static JavaVM *vm;

static void print_property(JNIEnv *env, const char *key) {
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
    jstring value = (*env)->CallStaticObjectMethod(env, system, get, (*env)->NewStringUTF(env, key));
    const char *text = (*env)->GetStringUTFChars(env, value, NULL);
    printf("%s=%s\n", key, text);
    (*env)->ReleaseStringUTFChars(env, value, text);
}

static void *second_thread(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    print_property(env, "colour");
    (*vm)->DetachCurrentThread(vm);
    return unused;
}

static volatile sig_atomic_t bus_errors;

static void on_bus_error(int signal) { bus_errors++; }

/* Java's fault in a mapped file is an exception, and any other SIGBUS is still the host's. */
static void share_bus_errors(JNIEnv *env) {
    jclass mapper = (*env)->FindClass(env, "Mapper");
    jmethodID faults = (*env)->GetStaticMethodID(env, mapper, "faults", "()Z");
    signal(SIGBUS, on_bus_error);
    printf("Java caught its fault: %d\n", (*env)->CallStaticBooleanMethod(env, mapper, faults));
    raise(SIGBUS);
    printf("the host caught: %d\n", bus_errors);
}

static void exiting(jint status) { printf("exiting with %d\n", status); }

/* With an argument, Java ends the process. */
int main(int count_of_words, char **words) {
    JavaVMOption options[] = {{"exit", exiting}, {"-Dcolour=red", NULL}, {"-Djava.class.path=.", NULL}, {"-Xunknown", NULL}};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 4, options, JNI_FALSE};
    JNIEnv *env;
    JavaVM *listed = NULL;
    jsize count;
    pthread_t thread;

    printf("with an unknown option: %d\n", JNI_CreateJavaVM(&vm, (void **)&env, &arguments));
    arguments.ignoreUnrecognized = JNI_TRUE;
    printf("ignoring it: %d\n", JNI_CreateJavaVM(&vm, (void **)&env, &arguments));
    JNI_GetCreatedJavaVMs(&listed, 1, &count);
    printf("listed: %d %d\n", count, listed == vm);
    print_property(env, "java.vm.name");
    pthread_create(&thread, NULL, second_thread, NULL);
    pthread_join(thread, NULL);
    share_bus_errors(env);
    printf("a second VM: %d\n", JNI_CreateJavaVM(&listed, (void **)&env, &arguments));
    if (count_of_words > 1) {
        jclass system = (*env)->FindClass(env, "java/lang/System");
        (*env)->CallStaticVoidMethod(env, system, (*env)->GetStaticMethodID(env, system, "exit", "(I)V"), 0);
    }
    printf("destroyed: %d\n", (*vm)->DestroyJavaVM(vm));
    JNI_GetCreatedJavaVMs(&listed, 1, &count);
    printf("listed: %d\n", count);
    printf("attaching: %d\n", (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    printf("another VM: %d\n", JNI_CreateJavaVM(&listed, (void **)&env, &arguments));
    return 0;
}
