#!/usr/bin/env bash
# Builds the classes, jars and modules that the launcher's tests run, sound and damaged.
# The argument is the folder that holds the package `support`.
set -euo pipefail
PATH=$JAVA_HOME/bin:$PATH

javac -d out -sourcepath "$1" ./*.java
echo 'void Java_Strain_fault(void) { *(volatile int *)16 = 0; }' | cc -shared -xc -o libfault.so -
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
