#!/usr/bin/env bash
# Builds the classes, jars and modules that the launcher's tests run, sound and damaged.
# The argument is the folder that holds the package `support`.
set -euo pipefail
PATH=$JAVA_HOME/bin:$PATH

javac -d out -sourcepath "$1" ./*.java
cc -shared -fPIC -I"$JAVA_HOME"/include{,/linux} -o libfault.so fault.c
javac -d mods --module-source-path modules -m greeter
mkdir lib 'каталог с пробелом' damaged
jar cfe lib/app.jar Show -C out .
jar cf plain.jar -C out .
jar cfM bare.jar -C out .
cp lib/app.jar 'каталог с пробелом/程序.jar'
cat build.sh lib/app.jar > prefixed.jar
head -c 600 lib/app.jar > cut.jar
head -c 200 out/Show.class > damaged/Show.class
cp out/Show.class damaged/Renamed.class
{ echo '#!/usr/bin/env java'; cat Show.java; } > script

# Manifests as editors and other tools leave them, stored without the jar tool's tidying.
manifest() {
    mkdir -p "raw-$1/META-INF"
    printf '%b' "$2" > "raw-$1/META-INF/MANIFEST.MF"
    jar -J-XX:TieredStopAtLevel=1 cfM "$1.jar" -C "raw-$1" .
}
manifest windows 'Manifest-Version: 1.0\r\nmain-class: Sh\r\n ow  \r\nClass-Path: absent.jar\r\n  pla\r\n in.jar\r\n\r\n'
manifest escaped 'Main-Class: Show\nClass-Path: каталог%20с%20пробелом/程序.jar\nAdd-Opens: java.base/java.lang\n'
manifest marked '\xEF\xBB\xBFManifest-Version: 1.0\nMain-Class: Show\nClass-Path: out/\n'
manifest unended 'Class-Path: out/\nMain-Class: Show'
manifest crammed 'Class-Path: out/\nMain-Class:Show\n'
manifest unwrapped 'Main-Class: Show\nClass-Path: out/\nplain.jar\n'
manifest sectioned 'Class-Path: out/\n\nMain-Class: Show\n'
