<project default="run">
  <target name="run">
    <delete dir="build"/>
    <mkdir dir="build/classes"/>
    <javac srcdir="src/main/java" destdir="build/classes" includeantruntime="false"/>
    <jar destfile="build/shop.jar" basedir="build/classes"/>
    <java classname="shop.Cart" classpath="build/shop.jar" fork="true" failonerror="true"/>
  </target>
</project>
