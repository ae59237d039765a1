import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.util.function.IntConsumer;
import java.util.function.IntSupplier;

/** A class of Java 8 that writes its static final field in an ordinary method. */
public class RewrittenFinal {
    public static void main(String[] arguments) throws Throwable {
        ClassDesc old = ClassDesc.of("Old");
        int open = ClassFile.ACC_PUBLIC;
        byte[] bytes = ClassFile.of().build(old, type -> type.withVersion(52, 0).withFlags(open | ClassFile.ACC_SUPER)
            .withInterfaceSymbols(ClassDesc.of(IntSupplier.class.getName()), ClassDesc.of(IntConsumer.class.getName()))
            .withField("VALUE", CD_int, ClassFile.ACC_STATIC | ClassFile.ACC_FINAL)
            .withMethodBody("<init>", MTD_void, open,
                code -> code.aload(0).invokespecial(CD_Object, "<init>", MTD_void).return_())
            .withMethodBody("accept", MethodTypeDesc.of(CD_void, CD_int), open,
                code -> code.iload(1).putstatic(old, "VALUE", CD_int).return_())
            .withMethodBody("getAsInt", MethodTypeDesc.of(CD_int), open,
                code -> code.getstatic(old, "VALUE", CD_int).ireturn()));
        Object cell = MethodHandles.lookup().defineClass(bytes).getConstructor().newInstance();
        ((IntConsumer) cell).accept(1);
        for (int i = 0; i < 50_000; i++) ((IntSupplier) cell).getAsInt();
        ((IntConsumer) cell).accept(2);
        System.out.println(((IntSupplier) cell).getAsInt());
    }
}
