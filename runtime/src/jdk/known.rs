//! The table of the JDK's classes and fields that the VM uses.
//!
//! Entries are filled in as the bootstrap loader defines the classes. A field that this JDK lacks
//! stays absent, unless the table has it injected.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_gc::{Ref, barrier};

use crate::metadata::{Late, MethodArea};
use crate::{Class, JResult, Obj, Primitive, Symbol, Thread};

/// A field of type `T`, where `Obj` stands for every reference type.
pub struct KnownField<T>(FieldId, PhantomData<T>);

impl<T> Clone for KnownField<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for KnownField<T> {}

pub(crate) struct FieldSpec {
    id: FieldId,
    pub name: &'static str,
    /// The descriptor with which the VM adds the field where the class does not declare it.
    pub injected: Option<&'static str>,
}

macro_rules! known {
    ($($class:ident = $class_name:literal {
        $($field:ident: $type:ty = $name:literal $(injected $descriptor:literal)?,)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum KnownClass { $($class,)* }

        impl KnownClass {
            const COUNT: usize = [$($class_name,)*].len();

            pub fn name(self) -> &'static str {
                match self { $(Self::$class => $class_name,)* }
            }

            pub(crate) fn named(name: &[u8]) -> Option<KnownClass> {
                match std::str::from_utf8(name) { $(Ok($class_name) => Some(Self::$class),)* _ => None }
            }

            pub(crate) fn fields(self) -> &'static [FieldSpec] {
                match self { $(Self::$class => &[$(
                    FieldSpec { id: FieldId::$field, name: $name, injected: known!(@injected $($descriptor)?) },
                )*],)* }
            }
        }

        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum FieldId { $($($field,)*)* }

        const FIELD_OWNERS: &[KnownClass] = &[$($(known!(@first KnownClass::$class, $name),)*)*];

        pub mod fields {
            use super::*;
            $($(pub const $field: KnownField<$type> = KnownField(FieldId::$field, PhantomData);)*)*
        }
    };
    (@injected) => { None };
    (@injected $descriptor:literal) => { Some($descriptor) };
    (@first $first:expr, $second:expr) => { $first };
}

known! {
    Object = "java/lang/Object" {}
    Cloneable = "java/lang/Cloneable" {}
    Serializable = "java/io/Serializable" {}
    Record = "java/lang/Record" {}
    System = "java/lang/System" {}
    Boolean = "java/lang/Boolean" {}
    Byte = "java/lang/Byte" {}
    Character = "java/lang/Character" {}
    Short = "java/lang/Short" {}
    Integer = "java/lang/Integer" {}
    Long = "java/lang/Long" {}
    Float = "java/lang/Float" {}
    Double = "java/lang/Double" {}
    String = "java/lang/String" {
        STRING_VALUE: Obj = "value",
        STRING_CODER: i8 = "coder",
    }
    Class = "java/lang/Class" {
        CLASS_NAME: Obj = "name",
        CLASS_MODULE: Obj = "module",
        CLASS_LOADER: Obj = "classLoader",
        CLASS_DATA: Obj = "classData",
        CLASS_COMPONENT_TYPE: Obj = "componentType",
        CLASS_MODIFIERS: u16 = "modifiers",
        CLASS_PRIMITIVE: bool = "primitive",
        CLASS_PROTECTION_DOMAIN: Obj = "protectionDomain" injected "Ljava/lang/Object;",
        CLASS_SIGNERS: Obj = "signers" injected "Ljava/lang/Object;",
        CLASS_ADDRESS: i32 = "vmClass" injected "I",
        CLASS_KEPT: Obj = "vmConstants" injected "Ljava/lang/Object;",
    }
    ClassLoader = "java/lang/ClassLoader" {
        LOADER_PARENT: Obj = "parent",
        LOADER_NAME: Obj = "name",
        LOADER_NAME_AND_ID: Obj = "nameAndId",
        LOADER_UNNAMED_MODULE: Obj = "unnamedModule",
        LOADER_PARALLEL_LOCK_MAP: Obj = "parallelLockMap",
        LOADER_ADDRESS: i32 = "vmLoader" injected "I",
        LOADER_KEPT: Obj = "vmClasses" injected "Ljava/lang/Object;",
    }
    AppClassLoader = "jdk/internal/loader/ClassLoaders$AppClassLoader" {}
    PlatformClassLoader = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    Module = "java/lang/Module" {
        MODULE_NAME: Obj = "name",
        MODULE_LOADER: Obj = "loader",
        MODULE_ADDRESS: i32 = "vmModule" injected "I",
    }

    Thread = "java/lang/Thread" {
        THREAD_ADDRESS: i64 = "eetop",
        THREAD_ID: i64 = "tid",
        THREAD_NAME: Obj = "name",
        THREAD_INTERRUPTED: bool = "interrupted",
        THREAD_PARK_BLOCKER: Obj = "parkBlocker",
        THREAD_CONTEXT_LOADER: Obj = "contextClassLoader",
        THREAD_HOLDER: Obj = "holder",
        THREAD_CONTINUATION: Obj = "cont",
        THREAD_SCOPED_VALUE_BINDINGS: Obj = "scopedValueBindings",
        THREAD_GROUP: Obj = "group",
        THREAD_PRIORITY: i32 = "priority",
        THREAD_DAEMON: bool = "daemon",
        THREAD_STACK_SIZE: i64 = "stackSize",
        THREAD_STATUS: i32 = "threadStatus",
        THREAD_STILLBORN: bool = "stillborn",
        THREAD_INHERITED_CONTEXT: Obj = "inheritedAccessControlContext",
    }
    ThreadFieldHolder = "java/lang/Thread$FieldHolder" {
        HOLDER_GROUP: Obj = "group",
        HOLDER_PRIORITY: i32 = "priority",
        HOLDER_DAEMON: bool = "daemon",
        HOLDER_STACK_SIZE: i64 = "stackSize",
        HOLDER_STATUS: i32 = "threadStatus",
    }
    VirtualThread = "java/lang/VirtualThread" {
        VIRTUAL_STATE: i32 = "state",
        VIRTUAL_NOTIFIED: bool = "notified",
        VIRTUAL_TIMEOUT: i64 = "timeout",
        VIRTUAL_ON_WAITING_LIST: bool = "onWaitingList",
        VIRTUAL_QUEUED: i32 = "vmQueued" injected "I",
    }
    Continuation = "jdk/internal/vm/Continuation" {
        CONTINUATION_TAIL: Obj = "tail",
    }
    StackChunk = "jdk/internal/vm/StackChunk" {
        CHUNK_BOTTOM: i32 = "bottom",
        CHUNK_FRAMES: Obj = "vmFrames" injected "Ljava/lang/Object;",
    }
    ThreadGroup = "java/lang/ThreadGroup" {
        THREAD_GROUP_PARENT: Obj = "parent",
    }

    Throwable = "java/lang/Throwable" {
        THROWABLE_BACKTRACE: Obj = "backtrace",
        THROWABLE_DEPTH: i32 = "depth",
        THROWABLE_MESSAGE: Obj = "detailMessage",
        THROWABLE_CAUSE: Obj = "cause",
        THROWABLE_STACK_TRACE: Obj = "stackTrace",
    }
    Error = "java/lang/Error" {}
    LinkageError = "java/lang/LinkageError" {}
    ClassNotFoundException = "java/lang/ClassNotFoundException" {}
    VirtualMachineError = "java/lang/VirtualMachineError" {}
    StackOverflowError = "java/lang/StackOverflowError" {}
    OutOfMemoryError = "java/lang/OutOfMemoryError" {}
    StackTraceElement = "java/lang/StackTraceElement" {
        ELEMENT_CLASS_OBJECT: Obj = "declaringClassObject",
        ELEMENT_LOADER_NAME: Obj = "classLoaderName",
        ELEMENT_MODULE_NAME: Obj = "moduleName",
        ELEMENT_MODULE_VERSION: Obj = "moduleVersion",
        ELEMENT_CLASS: Obj = "declaringClass",
        ELEMENT_METHOD: Obj = "methodName",
        ELEMENT_FILE: Obj = "fileName",
        ELEMENT_LINE: i32 = "lineNumber",
    }

    Reference = "java/lang/ref/Reference" {
        REFERENCE_REFERENT: Obj = "referent",
        REFERENCE_NEXT: Obj = "next",
        REFERENCE_DISCOVERED: Obj = "discovered",
    }
    SoftReference = "java/lang/ref/SoftReference" {
        SOFT_REFERENCE_TIMESTAMP: i64 = "timestamp",
    }
    WeakReference = "java/lang/ref/WeakReference" {}
    FinalReference = "java/lang/ref/FinalReference" {}
    PhantomReference = "java/lang/ref/PhantomReference" {}
    Finalizer = "java/lang/ref/Finalizer" {}

    Method = "java/lang/reflect/Method" {
        METHOD_CLASS: Obj = "clazz",
        METHOD_SLOT: i32 = "slot",
        METHOD_MODIFIERS: i32 = "modifiers",
        METHOD_SIGNATURE: Obj = "signature",
        METHOD_ANNOTATIONS: Obj = "annotations",
        METHOD_PARAMETERS: Obj = "parameterTypes",
        METHOD_EXCEPTIONS: Obj = "exceptionTypes",
        METHOD_PARAMETER_ANNOTATIONS: Obj = "parameterAnnotations",
        METHOD_NAME: Obj = "name",
        METHOD_RETURN_TYPE: Obj = "returnType",
        METHOD_DEFAULT: Obj = "annotationDefault",
    }
    Constructor = "java/lang/reflect/Constructor" {
        CONSTRUCTOR_CLASS: Obj = "clazz",
        CONSTRUCTOR_SLOT: i32 = "slot",
        CONSTRUCTOR_MODIFIERS: i32 = "modifiers",
        CONSTRUCTOR_SIGNATURE: Obj = "signature",
        CONSTRUCTOR_ANNOTATIONS: Obj = "annotations",
        CONSTRUCTOR_PARAMETERS: Obj = "parameterTypes",
        CONSTRUCTOR_EXCEPTIONS: Obj = "exceptionTypes",
        CONSTRUCTOR_PARAMETER_ANNOTATIONS: Obj = "parameterAnnotations",
    }
    Field = "java/lang/reflect/Field" {
        FIELD_CLASS: Obj = "clazz",
        FIELD_SLOT: i32 = "slot",
        FIELD_MODIFIERS: i32 = "modifiers",
        FIELD_SIGNATURE: Obj = "signature",
        FIELD_ANNOTATIONS: Obj = "annotations",
        FIELD_NAME: Obj = "name",
        FIELD_TYPE: Obj = "type",
        FIELD_TRUSTED_FINAL: bool = "trustedFinal",
    }
    RecordComponent = "java/lang/reflect/RecordComponent" {
        COMPONENT_CLASS: Obj = "clazz",
        COMPONENT_NAME: Obj = "name",
        COMPONENT_TYPE: Obj = "type",
        COMPONENT_ACCESSOR: Obj = "accessor",
        COMPONENT_SIGNATURE: Obj = "signature",
        COMPONENT_ANNOTATIONS: Obj = "annotations",
        COMPONENT_TYPE_ANNOTATIONS: Obj = "typeAnnotations",
    }
    ConstantPool = "jdk/internal/reflect/ConstantPool" {
        POOL_CLASS: Obj = "constantPoolOop",
    }
    MethodAccessorImpl = "jdk/internal/reflect/MethodAccessorImpl" {}
    AccessControlContext = "java/security/AccessControlContext" {
        CONTEXT_DOMAINS: Obj = "context",
        CONTEXT_PRIVILEGED_CONTEXT: Obj = "privilegedContext",
        CONTEXT_IS_PRIVILEGED: bool = "isPrivileged",
        CONTEXT_IS_AUTHORIZED: bool = "isAuthorized",
    }
    AbstractStackWalker = "java/lang/StackStreamFactory$AbstractStackWalker" {}
    ClassFrameInfo = "java/lang/ClassFrameInfo" {
        FRAME_CLASS_OR_METHOD: Obj = "classOrMemberName",
        FRAME_FLAGS: i32 = "flags",
    }
    StackFrameInfo = "java/lang/StackFrameInfo" {
        FRAME_MEMBER: Obj = "memberName",
        FRAME_BCI: i32 = "bci",
        FRAME_NAME: Obj = "name",
        FRAME_TYPE: Obj = "type",
    }
    OwnableSynchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        SYNCHRONIZER_OWNER: Obj = "exclusiveOwnerThread",
    }
    NativeEntryPoint = "jdk/internal/foreign/abi/NativeEntryPoint" {
        ENTRY_POINT_STUB: i64 = "downcallStubAddress",
    }
    DirectBuffer = "sun/nio/ch/DirectBuffer" {}
    Buffer = "java/nio/Buffer" {
        BUFFER_ADDRESS: i64 = "address",
        BUFFER_CAPACITY: i32 = "capacity",
    }

    MagicAccessorImpl = "jdk/internal/reflect/MagicAccessorImpl" {}
    MethodHandleNatives = "java/lang/invoke/MethodHandleNatives" {}
    MethodHandle = "java/lang/invoke/MethodHandle" {
        HANDLE_TYPE: Obj = "type",
        HANDLE_FORM: Obj = "form",
    }
    VarHandle = "java/lang/invoke/VarHandle" {}
    MethodType = "java/lang/invoke/MethodType" {
        METHOD_TYPE_RETURN: Obj = "rtype",
        METHOD_TYPE_PARAMETERS: Obj = "ptypes",
    }
    LambdaForm = "java/lang/invoke/LambdaForm" {
        FORM_ENTRY: Obj = "vmentry",
    }
    MemberName = "java/lang/invoke/MemberName" {
        MEMBER_CLASS: Obj = "clazz",
        MEMBER_NAME: Obj = "name",
        MEMBER_TYPE: Obj = "type",
        MEMBER_FLAGS: i32 = "flags",
        MEMBER_METHOD: Obj = "method",
        MEMBER_INDEX: i32 = "vmindex" injected "I",
    }
    ResolvedMethodName = "java/lang/invoke/ResolvedMethodName" {
        RESOLVED_HOLDER: Obj = "vmholder" injected "Ljava/lang/Object;",
        RESOLVED_TARGET: i32 = "vmtarget" injected "I",
    }
    CallSite = "java/lang/invoke/CallSite" {
        CALL_SITE_TARGET: Obj = "target",
    }

    DigestBase = "sun/security/provider/DigestBase" { DIGEST_BLOCK_SIZE: i32 = "blockSize", }
    Md5 = "sun/security/provider/MD5" { MD5_STATE: Obj = "state", }
    Sha1 = "sun/security/provider/SHA" { SHA1_STATE: Obj = "state", }
    Sha2 = "sun/security/provider/SHA2" { SHA2_STATE: Obj = "state", }
    Sha3 = "sun/security/provider/SHA3" { SHA3_STATE: Obj = "state", }
    Sha5 = "sun/security/provider/SHA5" { SHA5_STATE: Obj = "state", }
    Aes = "com/sun/crypto/provider/AESCrypt" { AES_KEY: Obj = "K", }
    CipherMode = "com/sun/crypto/provider/FeedbackCipher" { MODE_CIPHER: Obj = "embeddedCipher", }
    ChainingMode = "com/sun/crypto/provider/CipherBlockChaining" { CHAINING_BLOCK: Obj = "r", }
    CounterMode = "com/sun/crypto/provider/CounterMode" {
        COUNTER_NEXT: Obj = "counter",
        COUNTER_STREAM: Obj = "encryptedCounter",
        COUNTER_USED: i32 = "used",
    }
}

pub(crate) struct Known {
    offsets: [AtomicU32; FIELD_OWNERS.len()],
    classes: [Late<Class>; KnownClass::COUNT],
}

impl Default for Known {
    fn default() -> Self {
        Self {
            offsets: std::array::from_fn(|_| AtomicU32::new(0)),
            classes: std::array::from_fn(|_| Late::default()),
        }
    }
}

impl KnownClass {
    /// The class, if it has been loaded.
    #[inline]
    pub fn get(self) -> Option<&'static Class> {
        MethodArea::get().known.classes[self as usize].get()
    }

    pub(crate) fn record(self, class: &'static Class) {
        let known = &MethodArea::get().known;
        for spec in self.fields() {
            if let Some(field) =
                class.fields.iter().find(|field| field.name.is(spec.name) && !field.is_static())
            {
                known.offsets[spec.id as usize].store(field.offset, Ordering::Relaxed);
            }
        }
        known.classes[self as usize].set(Some(class));
    }
}

impl Thread {
    /// Loads the class if need be, but does not initialise it.
    #[inline]
    pub fn known_class(&self, known: KnownClass) -> JResult<&'static Class> {
        known.get().map_or_else(|| self.boot_class(known.name()), Ok)
    }

    /// Loads a class of the JDK by its internal name, but does not initialise it.
    pub fn boot_class(&self, name: &str) -> JResult<&'static Class> {
        self.load_class(self.vm().boot_loader(), Symbol::new(name))
    }
}

impl<T> KnownField<T> {
    /// Zero until the class is loaded, and where this JDK lacks the field.
    #[inline]
    pub fn offset(self) -> usize {
        MethodArea::get().known.offsets[self.0 as usize].load(Ordering::Relaxed) as usize
    }

    pub fn exists(self) -> bool {
        self.offset() != 0
    }

    /// The field's address in `object`, which the VM knows from a descriptor to have it.
    #[inline]
    fn locate<U>(self, object: Obj) -> *mut U {
        debug_assert!(
            self.exists() && object.is_a(FIELD_OWNERS[self.0 as usize]),
            "{object:?} lacks a known field"
        );
        (object.raw().address() + self.offset()) as *mut U
    }
}

impl Obj {
    #[inline]
    pub fn get<T: Primitive>(self, field: KnownField<T>) -> T {
        // SAFETY: the object has this field, of this type.
        unsafe { field.locate::<T>(self).read_volatile() }
    }

    #[inline]
    pub fn set<T: Primitive>(self, field: KnownField<T>, value: T) {
        // SAFETY: the object has this field, of this type.
        unsafe { field.locate::<T>(self).write_volatile(value) }
    }

    #[inline]
    pub fn get_flag(self, field: KnownField<bool>) -> bool {
        self.get(KnownField::<u8>(field.0, PhantomData)) != 0
    }

    #[inline]
    pub fn set_flag(self, field: KnownField<bool>, value: bool) {
        self.set(KnownField::<u8>(field.0, PhantomData), value.into());
    }

    /// Valid only until the next safepoint.
    #[inline]
    pub fn get_raw(self, field: KnownField<Obj>) -> Ref {
        // SAFETY: the object has this reference field.
        unsafe { field.locate::<Ref>(self).read_volatile() }
    }

    #[inline]
    pub fn get_object(self, thread: &Thread, field: KnownField<Obj>) -> Option<Obj> {
        // SAFETY: the reference was just read.
        unsafe { thread.handle(self.get_raw(field)) }
    }

    #[inline]
    pub fn set_object(self, field: KnownField<Obj>, value: impl Into<Option<Obj>>) {
        // SAFETY: the object has this reference field.
        unsafe { barrier::store(field.locate(self), Obj::raw_or_null(value.into())) }
    }

    /// The class whose mirror is in the field.
    pub fn get_class(self, field: KnownField<Obj>) -> Option<&'static Class> {
        let mut mirror = self.get_raw(field);
        // SAFETY: there is no safepoint here, so the local stands in for a root.
        unsafe { Obj::from_slot(&raw mut mirror) }?.as_class()
    }

    /// Compares and sets.
    pub fn replace_object(self, field: KnownField<Obj>, expected: Option<Obj>, new: Option<Obj>) -> bool {
        let expected = Obj::raw_or_null(expected);
        // SAFETY: the object has this reference field.
        unsafe { barrier::compare_exchange(field.locate(self), expected, Obj::raw_or_null(new)) == expected }
    }
}
