<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
        "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Layout is the formatter's job. -->
<module name="Checker">
    <property name="charset" value="UTF-8"/>
    <module name="SuppressWarningsFilter"/>
    <module name="SuppressionSingleFilter">
        <property name="checks" value="MissingJavadocType"/>
        <property name="files" value="/src/test/"/>
    </module>
    <module name="RegexpSingleline">
        <property name="fileExtensions" value="gradle"/>
        <property name="format" value="deleteDir|[fF]ollowSymlinks|\b[sS]ync\b|\bdelete\b.*[fF]ileTree"/>
        <property name="message" value="This deletes through symbolic links. Give the folder itself to `delete`."/>
    </module>
    <module name="TreeWalker">
        <module name="SuppressWarningsHolder"/>
        <module name="AvoidStarImport"/>
        <module name="ClassTypeParameterName">
            <property name="format" value="^[A-Z][A-Za-z0-9]*$"/>
        </module>
        <module name="EmptyCatchBlock">
            <property name="exceptionVariableName" value="expected|ignored"/>
        </module>
        <module name="EmptyStatement"/>
        <module name="EqualsHashCode"/>
        <module name="FallThrough"/>
        <module name="LocalVariableName"/>
        <module name="MemberName"/>
        <module name="MethodName"/>
        <module name="MissingJavadocType"/>
        <module name="ModifierOrder"/>
        <module name="NeedBraces"/>
        <module name="OneTopLevelClass"/>
        <module name="ParameterName"/>
        <module name="RedundantImport"/>
        <module name="SimplifyBooleanExpression"/>
        <module name="SimplifyBooleanReturn"/>
        <module name="StringLiteralEquality"/>
        <module name="TypeName"/>
        <module name="UnusedImports"/>
        <module name="UpperEll"/>
    </module>
</module>
